"""What runners, judges and evaluators implement."""
