site_name: renalis
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
nav:
  - index.md
  - commands.md
  - input.md
  - gdc.md
  - python.md
  - api.md
  - r.md
  - ready-models.md
  - evaluation.md
  - survival.md
  - methods.md
  - accuracy.md
  - performance.md
  - contributing.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            docstring_section_style: list
            show_root_heading: true
            show_source: false
extra_css: [tables.css]
