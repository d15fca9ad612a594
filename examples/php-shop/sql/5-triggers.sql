-- Printed by aftersave source print-triggers.
-- The account that runs this needs TRIGGER on these tables, and INSERT on the outbox, for as long as the triggers
-- exist. Drop the triggers before you drop the outbox.

DROP TRIGGER IF EXISTS `shop`.`aftersave_variant_id_insert`;
CREATE TRIGGER `shop`.`aftersave_variant_id_insert` AFTER INSERT ON `shop`.`variant` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (record_key, notify, actor, request_id)
  VALUES (NEW.`id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);
DROP TRIGGER IF EXISTS `shop`.`aftersave_variant_id_update`;
CREATE TRIGGER `shop`.`aftersave_variant_id_update` AFTER UPDATE ON `shop`.`variant` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (record_key, old_key, notify, actor, request_id)
  VALUES (COALESCE(NEW.`id`, OLD.`id`), OLD.`id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);
DROP TRIGGER IF EXISTS `shop`.`aftersave_variant_id_delete`;
CREATE TRIGGER `shop`.`aftersave_variant_id_delete` AFTER DELETE ON `shop`.`variant` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (record_key, notify, actor, request_id)
  VALUES (OLD.`id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);

DROP TRIGGER IF EXISTS `shop`.`aftersave_product_id_group_insert`;
CREATE TRIGGER `shop`.`aftersave_product_id_group_insert` AFTER INSERT ON `shop`.`product` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (group_key, notify, actor, request_id)
  VALUES (NEW.`id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);
DROP TRIGGER IF EXISTS `shop`.`aftersave_product_id_group_update`;
CREATE TRIGGER `shop`.`aftersave_product_id_group_update` AFTER UPDATE ON `shop`.`product` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (group_key, old_key, notify, actor, request_id)
  VALUES (COALESCE(NEW.`id`, OLD.`id`), OLD.`id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);
DROP TRIGGER IF EXISTS `shop`.`aftersave_product_id_group_delete`;
CREATE TRIGGER `shop`.`aftersave_product_id_group_delete` AFTER DELETE ON `shop`.`product` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (group_key, notify, actor, request_id)
  VALUES (OLD.`id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);

DROP TRIGGER IF EXISTS `shop`.`aftersave_photo_product_id_group_insert`;
CREATE TRIGGER `shop`.`aftersave_photo_product_id_group_insert` AFTER INSERT ON `shop`.`photo` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (group_key, notify, actor, request_id)
  VALUES (NEW.`product_id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);
DROP TRIGGER IF EXISTS `shop`.`aftersave_photo_product_id_group_update`;
CREATE TRIGGER `shop`.`aftersave_photo_product_id_group_update` AFTER UPDATE ON `shop`.`photo` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (group_key, old_key, notify, actor, request_id)
  VALUES (COALESCE(NEW.`product_id`, OLD.`product_id`), OLD.`product_id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);
DROP TRIGGER IF EXISTS `shop`.`aftersave_photo_product_id_group_delete`;
CREATE TRIGGER `shop`.`aftersave_photo_product_id_group_delete` AFTER DELETE ON `shop`.`photo` FOR EACH ROW
  INSERT INTO `aftersave`.`aftersave_outbox` (group_key, notify, actor, request_id)
  VALUES (OLD.`product_id`, @aftersave_notify, @aftersave_actor, @aftersave_request_id);
