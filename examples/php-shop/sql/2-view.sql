-- One row for each variant, with columns named as aftersave's fields.
CREATE VIEW shop.catalog AS
SELECT
  v.id AS external_id,
  p.id AS group_id,
  p.title AS group_name,
  CONCAT(p.title, ' - ', v.size) AS name,
  JSON_OBJECT('Size', v.size) AS options,
  p.description,
  v.price,
  v.stock,
  c.path AS category,
  IF(p.shown = 'Y', 'published', 'draft') AS status,
  p.created AS created_at,
  (SELECT JSON_ARRAYAGG(JSON_OBJECT('path', f.path, 'position', f.sort))
   FROM shop.photo f WHERE f.product_id = p.id) AS image_files
FROM shop.variant v
JOIN shop.product p ON p.id = v.product_id
LEFT JOIN shop.category c ON c.id = p.category_id;
