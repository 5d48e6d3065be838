"""The site folder: what `site.toml` describes, its images and secrets, and changing or archiving it."""
