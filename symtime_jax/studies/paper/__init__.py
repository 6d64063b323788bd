"""The experiments of Zhou et al.: what they are, running them, and their tables."""
