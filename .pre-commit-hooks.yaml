- id: xpl-fmt
  name: xpl fmt
  description: Format xpl specs.
  entry: xpl fmt
  language: python
  files: \.xpl$
- id: xpl-check
  name: xpl check
  description: Report every error in xpl specs, without solving them.
  entry: xpl check
  language: python
  files: \.xpl$
