"""The English for "before", "after", "starts" and "ends", as patterns. Hypotheses and questions both use these."""

BEFORE = r"before|prior to|earlier than|sooner than|ahead of"
AFTER = r"after|later than|following|subsequent to"
STARTING = r"start(?:s|ed)?|beg[aiu]ns?"
HAPPENING = r"happen(?:s|ed)?|occur(?:s|red)?|t(?:ook|akes?|aken) place"
ENDING = r"end(?:s|ed)?|finish(?:es|ed)?|stop(?:s|ped)?|conclude[sd]?|cease[sd]?"
