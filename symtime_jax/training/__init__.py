"""The trainer for one machine (`symtime train`), and the batches, losses and optimiser that it shares with t5x."""
