name: Release

# `python3 dev.py release PACKAGE PART` makes the tag.
on:
  push:
    tags: ["skill-lens-*-v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Test and build
        run: python3 dev.py test && python3 dev.py build
      - name: Publish that package's files, if they have the tag's version
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          package="${TAG%-v*}"
          stem="dist/${package//-/_}-${TAG##*-v}"
          gh release create "$TAG" --verify-tag --notes-file "packages/$package/CHANGELOG.md" \
            "$stem.tar.gz" "$stem-py3-none-any.whl"
