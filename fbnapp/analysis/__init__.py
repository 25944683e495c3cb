"""The study of a group of people, in memory. Nothing here touches a file."""
