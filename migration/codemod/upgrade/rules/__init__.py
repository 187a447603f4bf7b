"""One rule a file. Each has `apply(file, project)`, which plans edits and leaves notes."""
