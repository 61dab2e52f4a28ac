"""The dialog layer: the welcome, the commands, and asking the brain."""

import warnings

# botbuilder-dialogs' recognizers print these when they are first compiled, above the line that gives the bot's address.
warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*recognizers")
