# %% [markdown]
# # A tour of the Python API
# Run it whole, or cell by cell in an editor that reads `# %%`. It needs the `timeline` extra.

# %%
from symtime_jax import SymTime, build_timeline

model = SymTime.load("symtime-base")
story = (
    "Omar bought a stack of planks in January. He worked in his garage for six months. "
    "After he painted the dinghy, he launched it. His grandmother had taught him to sail."
)

# %% [markdown]
# ## Ask about an event that the story only implies
# An answer about an end comes with its reasons: how far apart the two start, and how long the first lasts.

# %%
[answer] = model.predict(story, "Omar sanded the planks ends before he launched it")
print(answer.label, f"{answer.probability:.0%}")
print("apart:", max(answer.distance, key=answer.distance.get))
print("lasts:", max(answer.duration, key=answer.duration.get))

# %% [markdown]
# ## Ask several things, and get answers that agree
# These three cannot all hold, so at least one is denied.

# %%
circle = [
    "the glue dried starts before Omar fitted the mast",
    "Omar fitted the mast starts before the sail arrived",
    "the sail arrived starts before the glue dried",
]
for answer in model.predict(story, circle, consistent=True):
    print(answer.holds, answer.hypothesis)

# %% [markdown]
# ## Build the whole timeline
# The story's own events are found. Implicit ones are those that you name.

# %%
timeline = build_timeline(story, ["Omar sailed across the lake"])
for event in timeline.events:
    print(f"{event.start:4.1f} to {event.end:4.1f}  {event.text} ({event.duration}, {event.confidence:.0%})")
print("Painting is", timeline.relation("painted", "launched"), "launching.")
print(timeline.ask("Did Omar buy the planks before he painted the dinghy?").answer)

# %% [markdown]
# ## Save it
# As a page to explore, or as `.png`, `.xlsx`, `.json` and more.

# %%
timeline.save("omar.html")
