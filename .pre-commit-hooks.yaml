- id: skill-lens-list
  name: check skills and their eval files
  entry: skill-lens list
  args: ["."]
  language: python
  pass_filenames: false
  files: (^|/)(SKILL\.md|evals/.*|evals\.json|.*\.ya?ml)$
