"""Jobs for t5x. Each folder is a package, which is how gin finds its files in an installed copy."""
