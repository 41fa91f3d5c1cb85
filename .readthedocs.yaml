version: 2

build:
  os: ubuntu-24.04
  tools:
    python: "3.11"
  # The sources are in docs/ and spec/, so the site is built as `make docs` builds it.
  commands:
    - make docs PYTHON=python
    - mkdir -p "$READTHEDOCS_OUTPUT"
    - cp -r docs/_build/html "$READTHEDOCS_OUTPUT/html"
