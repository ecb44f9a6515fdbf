"""From blobs to metres: the footprint, line or grains of each kind of object."""
