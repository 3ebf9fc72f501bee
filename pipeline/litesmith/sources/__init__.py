"""Gets the pinned sources into the cache, patched, whichever way they arrive."""
