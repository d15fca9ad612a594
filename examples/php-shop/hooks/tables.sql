-- The tables of orders.php and invoice.php.
CREATE TABLE shop.purchase (
  id         INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  variant_id INT NOT NULL,
  total      DECIMAL(12, 2) NOT NULL
);

CREATE TABLE shop.invoice (
  purchase_id INT NOT NULL PRIMARY KEY,
  total       DECIMAL(12, 2) NOT NULL,
  issued_at   DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
);
