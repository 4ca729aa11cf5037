"""Recognise what Vim, Emacs, Kate, gedit, JetBrains and macOS leave beside a file that is open."""

import os
import re

_NAME = re.compile(
    r"\..*\.(sw[m-px]|kate-swp)|.*~|4913|\.#.*|#.*#|\.goutputstream-.*|.*___jb_\w+___|\.DS_Store"
)


def is_editor_file(path: str) -> bool:
    return _NAME.fullmatch(os.path.basename(path)) is not None
