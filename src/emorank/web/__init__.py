"""The web pages and their servers. They need the `web` extra, and call only the public library."""
