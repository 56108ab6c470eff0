"""The host side: compiling, batching, padding and prefetching."""
