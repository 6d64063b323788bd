"""What `gin_configs/t5x` hands to t5x: models, start weights, data and meshes. t5x is the user's own installation."""
