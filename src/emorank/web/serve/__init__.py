"""The app and the API that score uploads and search an archive."""
