site_name: oddsmith
site_dir: build/site
strict: true
use_directory_urls: false
exclude_docs: |
  theme/*.py
  __pycache__/

nav:
  - README.md
  - Guides:
      - guides/first-lesson.md
      - guides/churn.md
      - guides/paper.md
      - guides/scorecard.md
      - guides/clicks.md
      - migrating.md
  - Topics:
      - fitting.md
      - penalties.md
      - inference.md
      - command-line.md
      - files.md
      - evaluation.md
      - production.md
      - scale.md
      - scorecards.md
      - online.md
      - learn.md
  - Reference:
      - api.md
      - commands.md
      - model-file.md
      - limits.md
      - benchmarks.md
  - Project:
      - ARCHITECTURE.md
      - CONTRIBUTING.md
      - CHANGELOG.md

validation:
  omitted_files: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [theme/site.css]
hooks: [docs/theme/hooks.py]

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight: {noclasses: true, pygments_style: xcode}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
