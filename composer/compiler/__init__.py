"""From a typed graph to stages that run eagerly, compiled or as CUDA graphs."""
