# %% [markdown]
# # A tour of the Python API
# Run it whole, or cell by cell in an editor that reads `# %%`. It needs the `timeline` extra.

# %%
from symtime_jax import SymTime, build_timeline

model = SymTime.load("symtime-base")
story = (
    "Omar planted tomato seeds in April. He watered them for three months. "
    "After he picked the tomatoes, he made sauce. His grandmother had taught him the recipe."
)

# %% [markdown]
# ## Ask about an event that the story only implies
# An answer about an end comes with its reasons: how far apart the two start, and how long the first lasts.

# %%
[answer] = model.predict(story, "Omar bought seeds ends before he made sauce")
print(answer.label, f"{answer.probability:.0%}")
print("apart:", max(answer.distance, key=answer.distance.get))
print("lasts:", max(answer.duration, key=answer.duration.get))

# %% [markdown]
# ## Ask several things, and get answers that agree
# These three cannot all hold, so at least one is denied.

# %%
circle = [
    "the tomatoes ripened starts before Omar washed the jars",
    "Omar washed the jars starts before the water boiled",
    "the water boiled starts before the tomatoes ripened",
]
for answer in model.predict(story, circle, consistent=True):
    print(answer.holds, answer.hypothesis)

# %% [markdown]
# ## Build the whole timeline
# The story's own events are found. Implicit ones are those that you name.

# %%
timeline = build_timeline(story, ["Omar ate pasta with the sauce"], model)
for event in timeline.events:
    print(f"{event.start:4.1f} to {event.end:4.1f}  {event.text} ({event.duration}, {event.confidence:.0%})")
print("Picking is", timeline.relation("picked", "made sauce"), "making sauce.")

# %% [markdown]
# ## Save it
# As a page to explore, or as `.svg` or `.png`.

# %%
timeline.save("omar.html")
