"""HTTP, the store, the workers and the web console."""
