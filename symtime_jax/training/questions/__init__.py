"""Training PatternTime, the duration model and SymTime, which are asked a question for each pair."""
