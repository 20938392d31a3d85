# The protocol of Xu, Wang and Plumbley. docs/evaluation.md has the commands.

crops: 10                 # Windows from each clip, evenly spaced, with no speech detection.
min_size: 2000            # Embeddings in the smallest pattern.
interpreter:
  name: hccm
  min_score: 0            # Every class names the pattern that it matches best, however weakly.

# The paper's network, after `sopd models fetch voxceleb2`. Or name any other embedder.
# embedder: {name: resnetse34l, weights: voxceleb2}
