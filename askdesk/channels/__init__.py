"""Where the bot is talked to: taking activities in, and getting answers out in each channel's own way."""
