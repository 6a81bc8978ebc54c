version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(unix|syscall)\.(Flock|FcntlFlock)$
          msg: take locks through pkg/base/filelock
        - pattern: ^(os|os\.Root|unix|syscall)\.Rename(at2?)?$
          msg: replace and move files through pkg/base/atomicfile
        - pattern: ^unix\.Openat2$
          msg: open what an agent controls through pkg/base/beneath
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # The sandbox makes these calls on a command's behalf, exactly as it asked.
      - linters: [forbidigo]
        path: ^(pkg/base/(atomicfile|beneath|filelock)|pkg/sandbox|testscript)/|_test\.go$
      - linters: [errcheck]
        text: 'Error return value of `(.*\.Close|fmt\.Fprint(f|ln)?)` is not checked'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
