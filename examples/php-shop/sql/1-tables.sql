-- The shop as it was before aftersave.
CREATE DATABASE shop CHARACTER SET utf8mb4;

CREATE TABLE shop.category (
  id   INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  path VARCHAR(255) NOT NULL
);

CREATE TABLE shop.product (
  id          INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  category_id INT,
  title       VARCHAR(200) NOT NULL,
  description TEXT NOT NULL,
  shown       CHAR(1) NOT NULL DEFAULT 'Y',
  created     DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  FOREIGN KEY (category_id) REFERENCES shop.category (id)
);

CREATE TABLE shop.variant (
  id         INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  product_id INT NOT NULL,
  size       VARCHAR(20) NOT NULL,
  price      DECIMAL(12, 2) NOT NULL,
  stock      INT NOT NULL,
  UNIQUE KEY (product_id, size),
  FOREIGN KEY (product_id) REFERENCES shop.product (id) ON DELETE CASCADE
);

CREATE TABLE shop.photo (
  id         INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  product_id INT NOT NULL,
  path       VARCHAR(255) NOT NULL,
  sort       INT NOT NULL,
  FOREIGN KEY (product_id) REFERENCES shop.product (id) ON DELETE CASCADE
);

INSERT INTO shop.category (id, path) VALUES (1, 'Clothing > Hoodies'), (2, 'Kitchen > Mugs');
INSERT INTO shop.product (id, category_id, title, description) VALUES
  (1, 1, 'Cotton hoodie', 'Heavy cotton, with a lined hood.'),
  (2, 2, 'Stoneware mug', 'Safe in the dishwasher.');
INSERT INTO shop.variant (product_id, size, price, stock) VALUES
  (1, 'S', 39.90, 4), (1, 'M', 39.90, 12), (1, 'L', 39.90, 0), (1, 'XL', 42.90, 3), (2, '350 ml', 12.50, 40);
INSERT INTO shop.photo (product_id, path, sort) VALUES (2, 'mug.jpg', 1);

CREATE USER 'shop'@'127.0.0.1' IDENTIFIED BY 'shop-example';
GRANT SELECT, INSERT, UPDATE, DELETE ON shop.* TO 'shop'@'127.0.0.1';
