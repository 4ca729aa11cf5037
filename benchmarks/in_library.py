"""Do through the library what a command does. It takes the command, a path and JSON options."""

import json
import sys

import skill_lens_core as library


def main() -> None:
    command, path, options = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    if command == "list":
        for suite in library.load_suites(path).suites:
            print(f"{suite.label}\t{len(suite.cases)} cases")
    elif command == "draft":
        print(library.render_draft_report(library.draft_evals(path, **options)))
    else:
        study = {} if command == "run" else {command: True}
        report = library.run_evals(path, on_plan=print, **study, **options)
        print(library.render_report(report, "console"))
        sys.exit(0 if report.gate.passed else 1)


if __name__ == "__main__":
    main()
