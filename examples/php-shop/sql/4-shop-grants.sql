-- The shop can add rows to the outbox, and nothing else. The table exists once aftersave has connected.
GRANT INSERT ON aftersave.aftersave_outbox TO 'shop'@'127.0.0.1';
