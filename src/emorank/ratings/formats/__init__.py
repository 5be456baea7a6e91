"""One reader for each layout of ratings. Each returns `Rows`."""
