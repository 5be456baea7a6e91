"""Timelines as other programs and people read them: subtitles, labels and plots."""
