"""The Gymnasium boundary and tensor environments."""
