"""From a frame to blobs: what differs from the table, by colour and by height."""
