cases:
  - name: writes the notes to a file
    task: Write release notes from commits.txt into NOTES.md.
    workspace:
      files:
        commits.txt: |
          feat: export to CSV
          chore: bump the linter
          fix: crash on an empty report
    assertions:
      - {kind: file-produced, file: NOTES.md}
      - {kind: regex, file: NOTES.md, value: '(?s)## Added.*CSV.*## Fixed'}
      - {kind: not_contains, file: NOTES.md, value: linter}
    budget: {max_tokens: 8000}
