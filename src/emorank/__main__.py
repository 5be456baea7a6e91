from emorank.cli import main

main()
