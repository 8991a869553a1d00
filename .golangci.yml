version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [catalog, catalogs]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests feed in text with stray spaces on purpose.
      - {path: _test\.go, linters: [gocritic], text: "mapKey: suspicious whitespace"}
formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [example.com/fpm]
