"""The release of Web Chat that the page runs. The package's build reads this too, so it imports nothing."""

VERSION = "4.18.1"
INTEGRITY = "sha384-AHFvk4Hi30kPlGug5u1RCA9gNO18GRKqhYcFtulI9sUUUp3HBpyjyTUf2/GVUHHb"
CDN = f"https://cdn.botframework.com/botframework-webchat/{VERSION}/webchat.js"
