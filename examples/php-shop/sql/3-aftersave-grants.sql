-- aftersave gets a schema of its own. Of the shop's data it can read the view, and nothing else.
CREATE DATABASE aftersave;
CREATE USER 'aftersave'@'127.0.0.1' IDENTIFIED BY 'aftersave-example';
GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP ON aftersave.* TO 'aftersave'@'127.0.0.1';
GRANT SELECT ON shop.catalog TO 'aftersave'@'127.0.0.1';
