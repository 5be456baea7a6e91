"""The rules that turn ratings into preferences between clips."""
