# Python only installs the binary: pyproject.toml has cargo build it without the compiler.
- id: funge-check
  name: funge check
  description: Find the faults in Befunge programs.
  entry: funge check --force-exclude
  language: python
  files: &programs (?i)\.(bf|b93|bf93|befunge|bef|be|b98|bf98|u98|uf|t98)$
  require_serial: true

- id: funge-fmt
  name: funge fmt
  description: Format Befunge programs, keeping what they do.
  entry: funge fmt --force-exclude
  language: python
  files: *programs
  require_serial: true
