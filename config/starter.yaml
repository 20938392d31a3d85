# How the starter model was trained. docs/model-card.md has the commands, with each stage's changes.
window:
  hop: 2                  # The teacher hears each recording in windows this far apart.
train:
  minutes: 1000           # The stages are counted in steps.
  teacher: resemblyzer    # pip install ./plugins/sopd-resemblyzer
  separate: gender
  stretch: 0.7            # While it learns. The saved network gets less.
