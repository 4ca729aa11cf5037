evals:
  - name: stays-in-out
    check: path_restrict
    allow: [out/]
