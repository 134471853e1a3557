---
bugfixes:
  - When the primary was stopped and no replica could be asked or promoted, the advice had no way on, or only one that
    gives up commits. It now offers ``start`` first.
