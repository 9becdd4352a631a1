debian cmake gcc make
