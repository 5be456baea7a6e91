"""From files and arrays to windows of speech at 16 kHz."""
