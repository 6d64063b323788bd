"""The experiments of two papers: Zhou et al.'s tables in `paper`, and Caselli et al.'s probes in `probing`."""
