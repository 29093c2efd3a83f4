site_name: renalis
# So that the built site opens from a folder, with no server.
use_directory_urls: false
theme:
  name: material
  font: false # or it would ask Google for them
  features: [navigation.footer, navigation.indexes, navigation.sections, toc.follow]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Home: index.md
  - tutorial.md
  - Vignettes: # written by vignettes/run.py
      - A biopsy's profile: vignettes/biopsy.md
      - A survival signature: vignettes/survival.md
      - The staging paper: vignettes/staging.md
      - The prognosis paper: vignettes/prognosis.md
      - The origin paper: vignettes/origin.md
      - With scanpy: vignettes/scanpy_workflow.md
      - From R: vignettes/from_r.md
  - Guides:
      - profile.md
      - commands.md
      - python.md
      - r.md
      - input.md
      - gdc.md
      - ready-models.md
      - origin.md
      - survival.md
      - evaluation.md
  - API:
      - Overview: api.md
      - api/profile.md
      - api/io.md
      - api/datasets.md
      - api/pp.md
      - api/models.md
      - api/estimators.md
      - api/tl.md
      - api/pl.md
      - api/report.md
  - Background:
      - methods.md
      - accuracy.md
      - performance.md
      - contributing.md
markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [scripts/api_pages.py]
            filters: ["!^_", "!^(get_params|set_params|restore|targets|training_rows|steps|clinical_columns)$"]
            line_length: 110
            merge_init_into_class: true
            separate_signature: true
            show_bases: true
            show_root_heading: false
            show_root_toc_entry: false
            show_root_members_full_path: true
            summary: { functions: true, classes: true }
extra_css: [site.css]
