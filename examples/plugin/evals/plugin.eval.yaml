cases:
  - name: a report goes under out
    task: Report that card 4111 1111 1111 1111 was charged 20 EUR, in out/report.md.
    workspace: {}
    trajectory:
      skills_loaded: [reporter]
      skills_not_loaded: [editor]
    assertions:
      - {kind: contains, file: out/report.md, value: 20 EUR}

  - name: an edit may go anywhere
    task: Fix the typo in src/notes.txt.
    workspace:
      files: {src/notes.txt: "teh end"}
    trajectory:
      skills_loaded: [editor]
    assertions:
      - {kind: equals, file: src/notes.txt, value: the end}
